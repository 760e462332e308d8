// The far end of the simulated board's serial line. It reads orders from standard input, one a line:
//   w N   send the byte N
//   p N   put N on the comparator pins
//   r N   run until N more bytes have come back or the design has nothing more to say, then print "."
// Each byte that comes back is printed on a line of its own. Numbers are hex. Time stands still between orders.
module serial_bench;
  localparam CLOCKS_PER_BIT = {{ clocks_per_bit }}, PINS = {{ pins or 1 }};
  localparam STDIN = 32'h8000_0000, BIT = 2 * CLOCKS_PER_BIT, QUIET_CLOCKS = 64;

  reg clk = 0, rst = 1, rx = 1;
  reg [PINS-1:0] pins = 0;
  wire tx, busy, rc_charge, rc_shift, rc_driven;
  always #1 clk = !clk;
  board board (
{%- if pins %}
    .i_pins(pins),
{%- endif %}
    .clk(clk), .rst(rst), .i_rx(rx), .o_tx(tx), .o_busy(busy), .o_rc({rc_driven, rc_shift, rc_charge})
  );
{%- if analog %}

  // The input follows the RC source while that is driven, and a generator's sine at all other times.
  real volts = 0, turns = 0;
  always @(negedge clk) begin
    turns = turns + {{ analog.frequency }};
    if (rc_driven === 1'b1)
      volts = volts + {{ analog.share_a_clock }} * ({{ analog.swing }} * rc_charge + {{ analog.shift }} * rc_shift - volts);
    else
      volts = {{ analog.middle }} + {{ analog.amplitude }} * $sin(6.283185307179586 * turns);
{%- for threshold in analog.thresholds %}
    pins[{{ loop.index0 }}] = volts {{ "<" if analog.inverted else ">=" }} {{ threshold }};
{%- endfor %}
  end
{%- endif %}

  reg [7:0] heard;
  integer wanted = 0;
  always @(negedge tx) if (!rst) begin
    #(BIT / 2);
    repeat (8) #BIT heard = {tx, heard[7:1]};
    $display("%h", heard);
    wanted = wanted - 1;
  end

  reg [7:0] order;
  reg [PINS+31:0] number;
  reg [9:0] symbol;
  integer quiet;
  initial begin
    #8 rst = 0;
    while ($fscanf(STDIN, " %c %h", order, number) == 2)
      case (order)
        "w": begin
          symbol = {1'b1, number[7:0], 1'b0};
          repeat (10) begin
            {symbol, rx} = {1'b1, symbol};
            #BIT;
          end
        end
        "p": pins = number;
        "r": begin
          wanted = number;
          for (quiet = 0; wanted > 0 && quiet < QUIET_CLOCKS; quiet = busy === 1'b1 ? 0 : quiet + CLOCKS_PER_BIT) #BIT;
          $display(".");
          $fflush;
        end
      endcase
    $finish(0);
  end
endmodule
