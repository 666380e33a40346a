/* Prints one of the generated MultiBeam units, so that tests can use it as a file. */
#include <stdio.h>

#include "kernels/multibeam/sample.h"
#include "lib/base/macros.h"

int main(int argc, char **argv)
{
    CLEANUP(freep) char *text = argc == 2 ? mb_sample_make(argv[1]) : NULL;

    return text && fputs(text, stdout) >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
