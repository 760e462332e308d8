// Two wrappers on one bus and one array of 40 comparators. `adc` has two lanes, and is given each word twice.
module system_top (
    input wire clk, rst, aclk, i_valid, device, arvalid, wvalid,
    input wire [39:0] i_bits,
    input wire [7:0] address,
    input wire [31:0] wdata,
    output wire arready, rvalid, wready, bvalid, irq,
    output wire [1:0] rresp, bresp,
    output wire [31:0] rdata
);
    wire [39:0] answers [0:1];
    assign {arready, rvalid, wready, bvalid, rresp, bresp, rdata} = answers[device];
`define BUS(n) .clk(clk), .rst(rst), .aclk(aclk), .aresetn(!rst), .i_valid(i_valid), .m_axis_tready(1'b1), \
    .s_axi_awaddr(address), .s_axi_awprot(3'd0), .s_axi_awvalid(wvalid && device == n), .s_axi_wdata(wdata), \
    .s_axi_wstrb(4'hF), .s_axi_wvalid(wvalid && device == n), .s_axi_bready(1'b1), .s_axi_araddr(address), \
    .s_axi_arprot(3'd0), .s_axi_arvalid(arvalid && device == n), .s_axi_rready(1'b1), \
    .s_axi_arready(answers[n][39]), .s_axi_rvalid(answers[n][38]), .s_axi_wready(answers[n][37]), \
    .s_axi_bvalid(answers[n][36]), .s_axi_rresp(answers[n][35:34]), .s_axi_bresp(answers[n][33:32]), \
    .s_axi_rdata(answers[n][31:0])
    adc_axi adc (`BUS(0), .i_bits({2{i_bits}}), .irq(irq));
    pruned_axi pruned (`BUS(1), .i_bits(i_bits));
endmodule
