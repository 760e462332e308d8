
// The OR of those of the WAYS words whose select is on. Each bit is best mapped to a tree of AND-OR-invert cells.
module {{ name }} #(
    parameter WAYS = 1,
    parameter WIDTH = 1,
    parameter ACTIVE_LOW = 0  // if 1, the words and the selects come inverted
) (
    input  wire [WAYS*WIDTH-1:0] words,
    input  wire [WAYS-1:0] selects,
    output wire [WIDTH-1:0] selected
);
    wire [WAYS*WIDTH-1:0] plain = ACTIVE_LOW != 0 ? ~words : words;
    wire [WAYS-1:0] on = ACTIVE_LOW != 0 ? ~selects : selects;
    // The first nodes are the words, and each later one joins the next two that are not yet joined.
    genvar k;
    generate
        for (k = 0; k < 2 * WAYS - 1; k = k + 1) begin : node
            wire [WIDTH-1:0] any;
            if (k < WAYS) begin : word
                assign any = plain[k*WIDTH +: WIDTH] & {WIDTH{on[k]}};
            end else begin : pair
                assign any = node[2*(k-WAYS)].any | node[2*(k-WAYS)+1].any;
            end
        end
    endgenerate
    assign selected = node[2*WAYS-2].any;
endmodule
