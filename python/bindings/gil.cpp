#include "bindings/gil.hpp"

#include <thread>

namespace lanewise::python {
namespace {

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // At exit, Python before 3.14 unwinds daemon threads here, which would abort the process.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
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

WithoutGil::WithoutGil() : interruption_(run_signal_handlers), state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() { take_gil(state_); }

}  // namespace lanewise::python
