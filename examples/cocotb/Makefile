# The same bench through cocotb's own Makefile flow: make -C examples/cocotb, or add SIM=verilator
SIM ?= icarus
TOPLEVEL_LANG = verilog
COCOTB_TOPLEVEL = adc_backend
COCOTB_TEST_MODULES = bench
VERILOG_SOURCES = $(CURDIR)/out/$(COCOTB_TOPLEVEL).v

include $(shell cocotb-config --makefiles)/Makefile.sim

$(VERILOG_SOURCES):
	stochadc generate 16x8 -o out --top $(COCOTB_TOPLEVEL)
