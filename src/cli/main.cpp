#include "cli/command_line.h"

int main(int argc, char** argv) {
  return footfall::cli::run_tool(footfall::cli::footfall_tool(), {argv + 1, argv + argc});
}
