
// The calibration RAM: one write port and READERS read ports, with read data two clocks after the address. It needs no
// initial contents, and no word read in the clock of its write is used. Replace this module to use a RAM macro.
module {{ name }} #(
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter WIDTH = 1,
    parameter READERS = 1
) (
    input  wire clk,
    input  wire write,
    input  wire [ADDRESS_BITS-1:0] write_address,
    input  wire [WIDTH-1:0] write_data,
    input  wire [READERS*ADDRESS_BITS-1:0] read_address,
    output wire [READERS*WIDTH-1:0] read_data
);
{%- if family == "ecp5" %}
    // Yosys does not infer the block RAM's output register, without which it runs at half the clock.
`ifdef SYNTHESIS
    localparam BLOCKS = ADDRESS_BITS <= 14 && READERS == 1;
    // Blocks are at most 9 bits wide, since wider ones take byte enables on their address pins.
    localparam BLOCK_ADDRESS_BITS = ADDRESS_BITS < 11 ? 11 : ADDRESS_BITS;
    localparam BLOCK_WIDTH = BLOCK_ADDRESS_BITS == 11 ? 9 : 1 << 14 >> BLOCK_ADDRESS_BITS;
    genvar low;
`else
    localparam BLOCKS = 0;
`endif
    generate if (BLOCKS) begin : blocks
`ifdef SYNTHESIS
        wire [13:0] ada = write_address << 14 - BLOCK_ADDRESS_BITS;
        wire [13:0] adb = read_address << 14 - BLOCK_ADDRESS_BITS;
        for (low = 0; low < WIDTH; low = low + BLOCK_WIDTH) begin : slice
            localparam USED = WIDTH - low < BLOCK_WIDTH ? WIDTH - low : BLOCK_WIDTH;
            wire [17:0] dia = write_data[low +: USED];
            wire [17:0] dob;
            assign read_data[low +: USED] = dob[USED-1:0];
            DP16KD #(
                .DATA_WIDTH_A(BLOCK_WIDTH), .DATA_WIDTH_B(BLOCK_WIDTH), .REGMODE_A("NOREG"), .REGMODE_B("OUTREG"),
                .WRITEMODE_A("NORMAL"), .WRITEMODE_B("NORMAL"), .CSDECODE_A("0b000"), .CSDECODE_B("0b000"),
                .RESETMODE("SYNC"), .ASYNC_RESET_RELEASE("SYNC"), .GSR("AUTO")
            ) block (
{%- for side, enable in (("A", "write"), ("B", "1'b0")) %}
                .CLK{{ side }}(clk), .CE{{ side }}(1'b1), .OCE{{ side }}(1'b1), .WE{{ side }}({{ enable }}), .RST{{ side }}(1'b0),
                .CS{{ side }}0(1'b0), .CS{{ side }}1(1'b0), .CS{{ side }}2(1'b0),
{%- endfor %}
{%- for pin, count in (("ADA", 14), ("ADB", 14), ("DIA", 18), ("DOB", 18)) %}
{%- set last = loop.last %}
{%- for row in range(count) | batch(6) %}
               {% for bit in row %} .{{ pin }}{{ bit }}({{ pin | lower }}[{{ bit }}]){{ "," if not last or bit < count - 1 }}{% endfor %}
{%- endfor %}
{%- endfor %}
            );
        end
`endif
    end else begin : inferred
{%- endif %}
{%- filter indent(4 if family == "ecp5" else 0) %}
    (* no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];
    reg [READERS*WIDTH-1:0] word, registered;
    integer port;
    assign read_data = registered;
    always @(posedge clk) begin
        if (write) words[write_address] <= write_data;
        for (port = 0; port < READERS; port = port + 1) begin
            word[port*WIDTH +: WIDTH] <= words[read_address[port*ADDRESS_BITS +: ADDRESS_BITS]];
`ifndef SYNTHESIS
            if (write && write_address == read_address[port*ADDRESS_BITS +: ADDRESS_BITS])
                word[port*WIDTH +: WIDTH] <= {WIDTH{1'bx}};
`endif
        end
        registered <= word;
    end
{%- endfilter %}
{%- if family == "ecp5" %}
    end endgenerate
{%- endif %}
endmodule
