// Prints the kernels of a file that the build has put into this program.
#include <cstdio>
#include <lanewise/io/library.hpp>

#include "kernels.hpp"

int main() {
  for (const std::string& name : lanewise::Library::load(kernels()).kernels())
    std::puts(name.c_str());
}
