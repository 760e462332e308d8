`timescale 1ns / 1ps
/* verilator lint_save */
// Waived: the file holds a whole design, so most of its modules are not named after it.
/* verilator lint_off DECLFILENAME */
{%- if relayed %}
// Waived: a reset that is released in step with one clock also sets the next synchronizer at once.
/* verilator lint_off SYNCASYNCNET */
{%- endif %}

{{ modules }}
/* verilator lint_restore */
// The files that are compiled after this one do not inherit its timescale.
`resetall
