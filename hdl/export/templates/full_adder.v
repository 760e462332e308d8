
// WIDTH separate full adders. Synthesis seldom finds a library's adder cell by itself, so map each bit to that cell.
module {{ name }} #(
    parameter WIDTH = 1
) (
    input  wire [WIDTH-1:0] a,
    input  wire [WIDTH-1:0] b,
    input  wire [WIDTH-1:0] c,
    output wire [WIDTH-1:0] sum,
    output wire [WIDTH-1:0] carry
);
    assign sum = a ^ b ^ c;
    assign carry = (a & b) | ((a | b) & c);
endmodule
