/* crunchbox-boinc-collatz. */
#include "boinc/app/app.h"

int main(int argc, char **argv)
{
    app_main("collatz", argv);
}
