read_liberty cells.lib
read_verilog netlist.v
link_design top
set_cmd_units -time ns -capacitance pF
{%- for clock in clocks %}
create_clock -name {{ clock }} -period {{ period }} [get_ports {{ clock }}]
set_clock_transition {{ slew }} [get_clocks {{ clock }}]
{%- endfor %}
{%- for port in inputs %}
set_input_delay -clock {{ clocks[0] }} {{ input_delay }} [get_ports {{ port }}]
set_input_transition {{ slew }} [get_ports {{ port }}]
{%- endfor %}
set_output_delay -clock {{ clocks[0] }} 0 [all_outputs]
set_load {{ load }} [all_outputs]
{%- for clock in clocks %}
puts "== {{ clock }}"
report_checks -path_delay max -to [get_clocks {{ clock }}] -digits 4
{%- endfor %}
