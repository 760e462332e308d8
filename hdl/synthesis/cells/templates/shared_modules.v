{#- Takes the place of the design's shared modules: a black box for each adder, and library cells for each selector. -#}
{% for module, kind in adders.items() %}
{%- set inputs = ["a", "b", "c"] if kind == "full_adder" else ["a", "b"] %}
module {{ module }} #(parameter WIDTH = 1) (input [WIDTH-1:0] {{ inputs | join(", ") }}, output [WIDTH-1:0] sum, carry);
    genvar k;
    for (k = 0; k < WIDTH; k = k + 1) begin : bits
        {{ kind }} adder ({% for pin in inputs %}.{{ pin }}({{ pin }}[k]), {% endfor %}.sum(sum[k]), .carry(carry[k]));
    end
endmodule
{% endfor %}
(* blackbox *) module full_adder (input a, b, c, output sum, carry); endmodule
(* blackbox *) module half_adder (input a, b, output sum, carry); endmodule
{%- macro gate(tree, net, first) %}
                wire {{ net }};
    {%- set next = namespace(way=first + tree.products) %}
    {%- for branch in tree.branches %}
        {{- gate(branch, net ~ "_" ~ loop.index, next.way) }}
        {%- set next.way = next.way + branch.ways %}
    {%- endfor %}
                {{ tree.cell.name }} {{ net }}_gate (
    {%- for pin in tree.cell.inputs -%}
        {%- set way = first + loop.index0 // 2 -%}
        .{{ pin }}(
        {%- if loop.index0 >= 2 * tree.products %}{{ net }}_{{ loop.index - 2 * tree.products }}
        {%- elif loop.index0 % 2 %}selects[{{ way }}]
        {%- else %}words[{{ way }} * WIDTH + k]
        {%- endif %}), {% endfor %}.{{ tree.cell.outputs[0] }}({{ net }}));
{%- endmacro %}
{% for module in selectors %}
module {{ module }} #(parameter WAYS = 1, WIDTH = 1, ACTIVE_LOW = 0) (
    input [WAYS*WIDTH-1:0] words, input [WAYS-1:0] selects, output [WIDTH-1:0] selected
);
    genvar k;
    for (k = 0; k < WIDTH; k = k + 1) begin : bits
        case (WAYS)
        {%- for tree in trees %}
            {{ tree.ways }}: begin : tree
                {{- gate(tree, "net", 0) }}
                assign selected[k] = net;
            end
        {%- endfor %}
        endcase
    end
endmodule
{% endfor %}
{%- for cell in cells %}
(* blackbox *) module {{ cell.name }} (input {{ cell.inputs | join(", ") }}, output {{ cell.outputs[0] }}); endmodule
{%- endfor %}
