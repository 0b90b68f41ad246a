// The loop that a device ends.
#include "lanewise/compute/repeat_while.hpp"

#include "bindings/define.hpp"

namespace lanewise::python {

void bind_repeat_while(nb::module_& module) {
  module.def(
      "repeat_while",
      [](Given<Tensor> given, nb::handle body) {
        const Tensor flag = given.read("repeat_while");
        if (PyCallable_Check(body.ptr()) == 0)
          refuse("repeat_while", "a function", body, "pass one that takes no arguments.");
        const WithoutGil released;
        repeat_while(flag, [&] {
          const WithGil gil;
          body();
        });
      },
      "flag"_a, "body"_a,
      "Records `body` as a graph does, and repeats it while `flag` is not zero.\n\n"
      "`flag` has one bool or integer, which `body` writes in place. It is tested before each "
      "turn, and a fault ends the loop too. On `cuda` the host does not wait.");
}

}  // namespace lanewise::python
