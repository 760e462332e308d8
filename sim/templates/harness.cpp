// Streams blocks of clocks through the compiled wrapper. Standard input is a socket; numbers are little-endian.
// Request: clocks, bytes of i_bits, of o_code, of o_clipped and of probes (32 bits each), then a control byte for each
// clock (bit 0 is i_valid, bit 1 is rst), then i_bits for each clock.
// Answer: for each clock a byte of o_valid, then o_code, o_clipped and probes, as they are just before the edge.
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "Vtop.h"
#include "verilated.h"

template <typename Move>
static bool transfer(Move move, void* data, size_t size) {
    for (auto* at = static_cast<uint8_t*>(data); size;) {
        const ssize_t moved = move(STDIN_FILENO, at, size);
        if (moved <= 0) return false;
        at += moved;
        size -= moved;
    }
    return true;
}

static uint8_t* append(uint8_t* to, const void* port, size_t size) {
    std::memcpy(to, port, size);
    return to + size;
}

int main() {
    VerilatedContext context;
    context.threads(1);
    context.traceEverOn(VM_TRACE);
    // Verilator has no X, so whatever the Verilog leaves uninitialized starts random.
    context.randReset(2);
    context.randSeed(1);
    Vtop top{&context};
    struct { uint32_t clocks, bits, code, clipped, probes; } sizes;
    std::vector<uint8_t> request, answer;
    while (transfer(read, &sizes, sizeof sizes)) {
        const size_t clocks = sizes.clocks;
        request.resize(clocks * (1 + sizes.bits));
        answer.resize(clocks * (1 + sizes.code + sizes.clipped + sizes.probes));
        if (!transfer(read, request.data(), request.size())) return 1;
        uint8_t* out = answer.data();
        for (size_t clock = 0; clock < clocks; ++clock) {
            top.clk = 0;
            top.i_valid = request[clock] & 1;
            top.rst = request[clock] >> 1;
            std::memcpy(&top.i_bits, &request[clocks + clock * sizes.bits], sizes.bits);
            top.eval();
            *out++ = top.o_valid;
            out = append(out, &top.o_code, sizes.code);
            out = append(out, &top.o_clipped, sizes.clipped);
            out = append(out, &top.probes, sizes.probes);
            context.timeInc(5000);
            top.clk = 1;
            top.eval();
            context.timeInc(5000);
            if (context.gotFinish()) return 1;
        }
        if (!transfer(write, answer.data(), answer.size())) return 1;
    }
    top.final();
    return 0;
}
