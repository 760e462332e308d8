/* Firmware for two wrappers: `adc` learns its table on the chip, and `pruned` has a mask. It prints what it finds. */
#include <stdint.h>
#include <stdio.h>

uint32_t bus_read(const volatile uint32_t *base, uint32_t offset);
void bus_write(volatile uint32_t *base, uint32_t offset, uint32_t value);
void play(int signal); /* 0 is silence, 1 a triangle, and 2 a short burst of known samples */
int interrupt_line(void);

#define ADC_READ bus_read
#define ADC_WRITE bus_write
#define PRUNED_READ bus_read
#define PRUNED_WRITE bus_write
#define OTHER_READ bus_read
#define OTHER_WRITE bus_write
#include "adc_axi.h"
#include "chip_mask.h"
#include "chip_table.h"
#include "other_axi.h"
#include "pruned_axi.h"

static void show(const char *name, const uint32_t *words, uint32_t count)
{
    printf("%s", name);
    while (count--)
        printf(" %lu", (unsigned long)*words++);
    printf("\n");
}

static void show_table(const char *name, volatile uint32_t *adc)
{
    uint32_t entries[ADC_ENTRIES_VALUE], index;
    for (index = 0; index < ADC_ENTRIES_VALUE; index++) {
        bus_write(adc, ADC_TABLE_INDEX, index);
        entries[index] = bus_read(adc, ADC_TABLE_READ);
    }
    show(name, entries, ADC_ENTRIES_VALUE);
}

void firmware(volatile uint32_t *adc, volatile uint32_t *pruned, double low, double high)
{
    uint32_t words[64], span;
    printf("matches %d %d %d %d\n", adc_matches(adc), pruned_matches(pruned), other_matches(adc), adc_matches(pruned));
    bus_write(adc, ADC_POLLED, 1);
    bus_write(pruned, PRUNED_POLLED, 1);
    printf("loads %d %d\n", adc_load_table(adc, chip_table), pruned_load_mask(pruned, chip_mask));
    play(2);
    show("samples", words, adc_read_samples(adc, words, 64));
    printf("volts %.9f\n", adc_volts(words[12]));
    show("pruned_samples", words, pruned_read_samples(pruned, words, 64));
    printf("reverts %d %d\n", adc_revert(adc), pruned_revert(pruned));
    show_table("reverted", adc);

    printf("silence %lu\n", (unsigned long)adc_run(adc, 0, 0, 20));
    printf("bad_ends %d %d", adc_set_ramp(adc, high, low), adc_set_ramp(adc, 99 * low, high));
    printf(" %d\n", adc_set_ramp(adc, low, 9 * high));
    adc_set_ramp(adc, low, high);
    span = bus_read(adc, ADC_RAMP_SPAN);
    printf("ends %ld %lu\n", (long)(int32_t)bus_read(adc, ADC_RAMP_LOW), (unsigned long)span);
    play(1);
    bus_write(adc, ADC_RAMP_SPAN, span + 0x10000);
    printf("too_wide %lu\n", (unsigned long)adc_run(adc, 0, ADC_RUN_OPTIONS_TRUST_MASK, 9999));
    bus_write(adc, ADC_RAMP_SPAN, span / 2);
    printf("wrong_span %lu\n", (unsigned long)adc_run(adc, 0, 0, 9999));
    show_table("kept", adc);
    bus_write(adc, ADC_RAMP_SPAN, span);
    bus_write(adc, ADC_COMMAND, ADC_COMMAND_CLEAR_FLAGS_MASK);
    bus_write(adc, ADC_INTERRUPTS, ADC_INTERRUPTS_ON_FINISHED_MASK);
    printf("run %d", interrupt_line());
    printf(" %lu", (unsigned long)adc_run(adc, 0, 0, 9999));
    printf(" %d\n", interrupt_line());
    show_table("learned", adc);
    printf("gather %lu\n", (unsigned long)adc_run(adc, 3 * PERIOD, ADC_RUN_OPTIONS_GATHER_MASK, 9999));
    adc_read_histogram(adc, words);
    show("bins", words, ADC_ENTRIES_VALUE);
}
