/* Stands in for libFuzzer: runs a target once on each file, and says how many it accepted. */
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdio.h>

#define INPUT_MAX (64 * 1024 * 1024)

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        CLEANUP(freep) char *bytes = NULL;
        size_t size;

        log_info("replaying %s", argv[i]);

        int r = file_read(argv[i], INPUT_MAX, &bytes, &size);
        if (r < 0) {
            log_error("cannot read it: %s", strerror(-r));
            return EXIT_FAILURE;
        }
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    printf("%u\n", fuzz_count_accepted());
    return EXIT_SUCCESS;
}
