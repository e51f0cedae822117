#include "symbols/annotate/instruction_decoder.h"

struct instruction_decoder *zydis_decoder_open(uint16_t machine)
{
    (void)machine;
    return NULL;
}
