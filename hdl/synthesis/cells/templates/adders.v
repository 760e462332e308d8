{#- Takes the place of the design's adder modules, with one black box for each bit. -#}
{% for module, kind in modules.items() %}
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
