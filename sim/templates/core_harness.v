// Gives every design the same face: inputs of the user's own are tied low, and the probes come out as one port.
`timescale 1ns / 1ps
module {{ harness }} (
{%- for name, (direction, width) in ports.items() %}
    {{ direction }} wire {{ "[%d:0] " % (width - 1) if width > 1 }}{{ name }} /*verilator public_flat_rw*/,
{%- endfor %}
    output wire [{{ probe_bits - 1 }}:0] probes /*verilator public_flat_rw*/
);
{%- block surroundings %}{% endblock %}
    {{ top }} core (
{%- for name in tied %}
        .{{ name }}('0),
{%- endfor %}
{%- for name in top_ports %}
        .{{ name }}({{ name }}){{ "," if not loop.last }}
{%- endfor %}
    );
    assign probes = {{ "{" }}{% for lane, probe in probes | reverse %}core.lane{{ lane }}.probe_{{ probe.stage }}{{ ", " if not loop.last }}{% else %}1'b0{% endfor %}{{ "}" }};
{%- if waves %}

    initial begin
        $dumpfile("{{ waves }}");
        $dumpvars(0, core);
    end
{%- endif %}
endmodule
