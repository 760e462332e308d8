"""The ports and latencies that calibration adds to a core."""

from amaranth import Signal


class CalibrationPorts:
    """What a core has, beside its data ports, when `backend.calibration` is not "none". All inputs are idle at zero.

    With "table" or "on-chip" it has the table port. Reset puts the plan's own table in force. A table is the
    `n r + 1` words of `model.table_port.table_entries`; its first and last never change.

    - To load, pulse `i_table_start`, give every entry in order on `i_table_entry` with `i_table_write` high, at any
      pace, then pulse `i_table_commit`. Strobes in one clock act in that order. Samples keep flowing meanwhile.
    - `switch_latency` clocks after the commit `o_table_switched` pulses, in the first clock whose codes come from the
      new table, and `o_table_loaded` rises. A commit after too few or too many entries does nothing.
    - `i_table_revert` switches back to the plan's own table in the same way, and `o_table_loaded` falls.
    - To read the table in force, pulse `i_table_read` with `i_table_index`, as often as every clock. `read_latency`
      clocks later `o_table_valid` pulses with `o_table_entry`.

    With "on-chip", a pulse on `i_run_start` learns a table from lane 0 while the input is a repeating ramp or
    triangle, and `i_run_abort` gives up. `i_ramp_low` and `i_ramp_span` give the ramp's ends in codes, or are zero if
    those are unknown. `o_run_status` is a `RunStatus`; while it is `RUNNING`, loads are ignored. The run heeds the
    samples that come `listen_latency` clocks after the pulse, and later. These are taken with the pulse too:

    - `i_run_hits`, unless zero, is a number of samples to count in place of the ramp's periods.
    - `i_run_gather` asks for the histogram only, of any signal.
    - `i_run_trust` accepts a table however far it lies from the plan's.

    After a run that gathered all its samples, `i_bin_read` with `i_bin_index` reads the histogram, as often as every
    clock. `bin_latency` clocks later `o_bin_valid` pulses with `o_bin_count`, which is zero at any other time.

    With "prune" it has the mask port instead. `o_enable` is high for each comparator that is counted, in the order
    of `i_bits`. `i_mask_write` replaces its 32 bits at `i_mask_index` by `i_mask_word`, and `i_mask_revert` restores
    the plan's mask, as reset does. Either shows `mask_latency` clocks later.
    """

    switch_latency: int
    read_latency: int
    listen_latency: int
    entry_clocks: int
    integration_clocks: int
    bin_latency: int
    mask_latency: int

    i_table_start: Signal
    i_table_write: Signal
    i_table_entry: Signal
    i_table_commit: Signal
    i_table_revert: Signal
    o_table_switched: Signal
    o_table_loaded: Signal
    i_table_read: Signal
    i_table_index: Signal
    o_table_valid: Signal
    o_table_entry: Signal
    i_run_start: Signal
    i_run_abort: Signal
    i_ramp_low: Signal
    i_ramp_span: Signal
    o_run_status: Signal
    i_run_hits: Signal
    i_run_gather: Signal
    i_run_trust: Signal
    i_bin_read: Signal
    i_bin_index: Signal
    o_bin_valid: Signal
    o_bin_count: Signal
    i_mask_write: Signal
    i_mask_index: Signal
    i_mask_word: Signal
    i_mask_revert: Signal
    o_mask_loaded: Signal
    o_enable: Signal
