#include "cli/command.h"

int main(int argc, char **argv) {
    return fr_cli_main((const char *const *)argv + (argc > 0));
}
