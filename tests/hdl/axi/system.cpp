// A processor's bus round `system_top`, for firmware.c. `signals.h` has the comparator words to play.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "Vtop.h"
#include "signals.h"
#include "verilated.h"

static Vtop *top;
static volatile uint32_t devices[2];
static int playing;
static size_t place;

// One cycle of the bus's clock, in which the converter's has three edges.
static void cycle() {
    for (int half = 0; half < 3; half++) {
        top->clk = !top->clk;
        top->eval();
        if (top->clk) {
            const bool bursting = playing == 2 && place < sizeof burst / sizeof *burst;
            top->i_valid = bursting || playing == 1;
            top->i_bits = bursting ? burst[place] : triangle[place % PERIOD];
            place++;
        }
    }
    for (int level : {1, 0}) {
        top->aclk = level;
        top->eval();
    }
}

static void wait_for(const CData &signal) {
    top->eval();
    for (int waited = 0; !signal; waited++) {
        if (waited > 1000) exit(3);
        cycle();
    }
}

static void play(int signal) {
    playing = signal, place = 0;
    for (int k = 0; k < 100; k++) cycle();
}

static int interrupt_line() { return top->irq; }

static uint32_t bus_read(const volatile uint32_t *base, uint32_t offset) {
    top->device = base - devices, top->address = offset, top->arvalid = 1;
    wait_for(top->arready);
    cycle();
    top->arvalid = 0;
    wait_for(top->rvalid);
    const uint32_t word = top->rdata;
    if (top->rresp) exit(4);
    cycle();
    return word;
}

static void bus_write(volatile uint32_t *base, uint32_t offset, uint32_t value) {
    top->device = base - devices, top->address = offset, top->wdata = value, top->wvalid = 1;
    wait_for(top->wready);
    cycle();
    top->wvalid = 0;
    wait_for(top->bvalid);
    if (top->bresp) exit(4);
    cycle();
}

#include "firmware.c"

int main() {
    Verilated::randReset(2);
    Verilated::randSeed(1);
    top = new Vtop;
    top->arvalid = top->wvalid = 0;
    for (int reset : {1, 0}) {
        top->rst = reset;
        play(0);
    }
    firmware(devices, devices + 1, LOW, HIGH);
}
