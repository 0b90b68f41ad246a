// Ranks that talk through mpi4py, so that the extension itself needs no MPI.
#include "bindings/communicator.hpp"

#include "bindings/define.hpp"
#include "grid/adopted.hpp"

namespace lanewise::python {
namespace {

namespace grids = detail::grid;

/// Calls a `lanewise._ranks.Transport`, and keeps it alive until `close`.
class PythonTransport : public grids::Transport {
 public:
  explicit PythonTransport(nb::handle object) : object_(object.inc_ref()) {
    rank = nb::cast<int>(object.attr("rank"));
    size = nb::cast<int>(object.attr("size"));
    serves_any_thread = nb::cast<bool>(object.attr("serves_any_thread"));
  }

  int send(int peer, int tag, std::span<const std::byte> bytes) override {
    const WithGil gil;
    return nb::cast<int>(object_.attr("send")(peer, tag, view(bytes, PyBUF_READ)));
  }
  int receive(int peer, int tag, std::span<std::byte> bytes) override {
    const WithGil gil;
    return nb::cast<int>(object_.attr("receive")(peer, tag, view(bytes, PyBUF_WRITE)));
  }
  int all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const WithGil gil;
    return nb::cast<int>(object_.attr("all_gather")(view(own, PyBUF_READ), view(all, PyBUF_WRITE)));
  }
  bool test(int transfer) override {
    const WithGil gil;
    return nb::cast<bool>(object_.attr("test")(transfer));
  }
  void abort() override {
    const WithGil gil;
    object_.attr("abort")();
  }
  void close() override {
    const WithGil gil;
    nb::steal(object_).attr("close")();
  }
  bool is_main_thread() override {
    const WithGil gil;
    return nb::cast<bool>(object_.attr("is_main_thread")());
  }

 private:
  static nb::object view(std::span<const std::byte> bytes, int access) {
    static char nothing = 0;  // A memoryview needs an address even if it is empty.
    char* start = reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data()));
    return nb::steal(
        PyMemoryView_FromMemory(bytes.empty() ? &nothing : start, std::ssize(bytes), access));
  }

  nb::handle object_;
};

Tensor reduce_over(Tensor x, std::string op, Communicator comm) {
  if (op != "sum" && op != "min" && op != "max") {
    throw ValueError("all_reduce is given the operation \"" + op + "\".",
                     R"(use "sum", "min" or "max".)");
  }
  return all_reduce(x, op == "sum" ? Reduce::sum : op == "min" ? Reduce::min : Reduce::max, comm);
}

}  // namespace

Communicator Reader<Communicator>::read(nb::handle object, const char* function) {
  if (object.is_none()) return {};
  const nb::object ranks = nb::module_::import_("lanewise._ranks").attr("adopt")(object, function);
  return *instance_of<Communicator>(ranks);
}

void bind_communicator(nb::module_& module) {
  using Released = nb::call_guard<WithoutGil>;
  nb::class_<Communicator>(module, "Ranks")
      .def_static("require_thread", grids::require_mpi_thread)
      .def_static("adopt",
                  [](nb::handle object) {
                    auto transport = std::make_unique<PythonTransport>(object);
                    return without_gil([&] { return grids::adopt_ranks(std::move(transport)); });
                  })
      .def_static(
          "of",
          [](grids::Adoption adoption) { return Communicator(grids::adopted_ranks(adoption)); })
      .def_static("disown", grids::disown_ranks, Released())
      .def_static("leave_all", grids::leave_all_ranks, Released());
  define(module, "all_reduce", reduce_over, "x"_a, "op"_a, "comm"_a.none(),
         "Combines the ranks' tensors element by element, by \"sum\", \"min\" or \"max\".");
}

}  // namespace lanewise::python
