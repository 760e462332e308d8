
// WIDTH separate half adders, to be mapped to the library's half-adder cell.
module {{ name }} #(
    parameter WIDTH = 1
) (
    input  wire [WIDTH-1:0] a,
    input  wire [WIDTH-1:0] b,
    output wire [WIDTH-1:0] sum,
    output wire [WIDTH-1:0] carry
);
    assign sum = a ^ b;
    assign carry = a & b;
endmodule
