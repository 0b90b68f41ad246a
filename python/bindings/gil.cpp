#include "bindings/gil.hpp"

#include <exception>
#include <thread>

namespace lanewise::python {
namespace {

[[noreturn]] void sleep_for_ever() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    sleep_for_ever();  // See `spare_daemon_threads`.
  }
}

void run_signal_handlers() {
  struct Holder {
    Holder() { take_gil(PyGILState_GetThisThreadState()); }
    ~Holder() { PyEval_SaveThread(); }
  };
  if (PyGILState_GetThisThreadState() == nullptr) return;  // Python has ended.
  const Holder gil;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace

WithGil::WithGil() {
  if (!gil_.is_valid()) sleep_for_ever();
}

void spare_daemon_threads() {
  const auto before_exit = [] {
    static const std::thread::id ending = std::this_thread::get_id();
    static const std::terminate_handler earlier = std::set_terminate([] {
      if (Py_IsInitialized() == 0 && std::this_thread::get_id() != ending) sleep_for_ever();
      earlier();
    });
  };
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(before_exit));
}

WithoutGil::WithoutGil() : interruption_(run_signal_handlers), state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() { take_gil(state_); }

}  // namespace lanewise::python
