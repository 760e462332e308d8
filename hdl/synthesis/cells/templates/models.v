{% for cell in cells -%}
module {{ cell.name }} (
    {%- if cell.clock %}input wire {{ cell.clock }}, {% endif %}
    {%- for pin in cell.inputs %}input wire {{ pin }}, {% endfor %}
    {%- for pin in cell.outputs %}output {{ "reg" if cell.clock else "wire" }} {{ pin }}{{ ", " if not loop.last }}{% endfor %});
{%- for pin, function in cell.functions.items() %}
{%- if cell.clock %}
    always @(posedge {{ cell.clock }}
    {%- for name, override in cell.overrides.items() %} or {{ "pos" if override.active else "neg" }}edge {{ name }}{% endfor -%}
    ) {{ pin }} <= {{ function.verilog() }};
{%- else %}
    assign {{ pin }} = {{ function.verilog() }};
{%- endif %}
{%- endfor %}
endmodule
{% endfor -%}
