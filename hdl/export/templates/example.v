// How to instantiate {{ top }}. Compile this file together with {{ verilog }}.
module {{ top }}__example (
    input  wire clk,
    input  wire rst,
{%- for port in ports %}
    {{ "%-6s" % port.direction }} wire {{ "[%d:0] " % (port.width - 1) if port.width > 1 }}{{ port.name }}{{ "," if not loop.last }}
{%- endfor %}
);
    // o_valid, o_code and o_clipped follow i_valid and i_bits by {{ latency }} clocks.
{%- if volts_per_code is not none %}
    // volts = {{ "%.9g" % volts_at_zero }} + o_code * {{ "%.9g" % volts_per_code }}
{%- endif %}
    {{ top }} backend (
        .clk(clk),
        .rst(rst),
{%- for port in ports %}
        .{{ port.name }}({{ port.name }}){{ "," if not loop.last }}
{%- endfor %}
    );
endmodule
