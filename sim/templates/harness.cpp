// Streams blocks of clocks through the compiled harness. Standard input is a socket; numbers are little-endian.
// Request: the number of clocks and the bytes of probes wanted (32 bits each), then for each input its value on every
// clock. Answer: for each clock, every output and then the probes, as they are just before the edge.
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

int main(int count, char** arguments) {
    VerilatedContext context;
    context.threads(1);
    context.traceEverOn(VM_TRACE);
    // These say how whatever the Verilog leaves uninitialized powers up.
    context.commandArgs(count, arguments);
    Vtop top{&context};
    struct { uint32_t clocks, probes; } sizes;
    std::vector<uint8_t> request, answer;
    while (transfer(read, &sizes, sizeof sizes)) {
        const size_t clocks = sizes.clocks;
        request.resize(clocks * {{ inputs.values() | sum }});
        answer.resize(clocks * ({{ outputs.values() | sum }} + sizes.probes));
        if (!transfer(read, request.data(), request.size())) return 1;
        uint8_t* out = answer.data();
        for (size_t clock = 0; clock < clocks; ++clock) {
            const uint8_t* column = request.data();
            top.clk = 0;
{%- for name, size in inputs.items() %}
            std::memcpy(&top.{{ name }}, column + clock * {{ size }}, {{ size }});
            column += clocks * {{ size }};
{%- endfor %}
            top.eval();
{%- for name, size in outputs.items() %}
            out = append(out, &top.{{ name }}, {{ size }});
{%- endfor %}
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
