{% extends "core_harness.v" %}
{%- block surroundings %}
{%- for name, (direction, width) in top_ports.items() if name not in ports %}
    wire [{{ width - 1 }}:0] {{ name }};
{%- endfor %}
    // aclk misses the edges of clk on which tick is low, so a wrapper that mixes up its clocks loses beats.
    reg ticking = 1'b0;
    always @(negedge clk) ticking <= tick;
    assign aclk = clk & ticking;
    assign aresetn = !bus_reset;
    assign {o_valid, o_code, o_clipped} = '0;

    // An AXI4-Lite manager. ask starts an access, and each channel waits for its bit of pace.
    // What is not valid is inverted, so a wrapper that looks at it then goes wrong.
    reg [2:0] due = 3'd0, valid = 3'd0;  // write address, write data, read address
    wire [2:0] raised = due & pace[2:0];
    always @(posedge aclk) begin
        due <= ask ? {!write, write, write} : due & ~raised;
        valid <= raised | valid & ~{s_axi_arready, s_axi_wready, s_axi_awready};
    end
    assign untaken = |{due, valid};
    assign {s_axi_arvalid, s_axi_wvalid, s_axi_awvalid} = valid;
    assign s_axi_awaddr = valid[0] ? address : ~address;
    assign s_axi_araddr = valid[2] ? address : ~address;
    assign {s_axi_wstrb, s_axi_wdata} = valid[1] ? {strobes, data} : ~{strobes, data};
    assign {s_axi_arprot, s_axi_awprot} = {2{protection}};
{% endblock %}
