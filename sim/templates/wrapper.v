// Gives every core the same face: other inputs are tied low, and the stages' probes come out as one port.
module {{ wrapper }} (
    input wire clk /*verilator public_flat_rw*/,
    input wire rst /*verilator public_flat_rw*/,
    input wire i_valid /*verilator public_flat_rw*/,
    input wire [{{ widths.i_bits - 1 }}:0] i_bits /*verilator public_flat_rw*/,
    output wire o_valid /*verilator public_flat_rw*/,
    output wire [{{ widths.o_code - 1 }}:0] o_code /*verilator public_flat_rw*/,
    output wire [{{ widths.o_clipped - 1 }}:0] o_clipped /*verilator public_flat_rw*/,
    output wire [{{ probe_bits - 1 }}:0] probes /*verilator public_flat_rw*/
);
    {{ top }} core (
{%- for name in idle %}
        .{{ name }} ('0),
{%- endfor %}
{%- for name in widths %}
        .{{ name }}({{ name }}){{ "," if not loop.last }}
{%- endfor %}
    );
    assign probes = {{ "{" }}{% for lane, probe in probes | reverse %}core.lane{{ lane }}.probe_{{ probe.stage }}{{ ", " if not loop.last }}{% else %}1'b0{% endfor %}{{ "}" }};

    initial begin
        // A width that the file gives as an expression is known only now.
{%- for name, width in widths.items() %}
        if ($bits(core.{{ name }}) != {{ width }})
            $fatal(1, "port {{ name }} has %0d bits, and the spec needs {{ width }}", $bits(core.{{ name }}));
{%- endfor %}
{%- if waves %}
        $dumpfile("{{ waves }}");
        $dumpvars(0, core);
{%- endif %}
    end
endmodule
