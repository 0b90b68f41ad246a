#include "gradient/trace.hpp"

#include <algorithm>
#include <mutex>

#include "core/report.hpp"
#include "gradient/observer.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail::gradient {
namespace {

using State = Level::State;

thread_local Trace* thread_trace = nullptr;

/// The observer is present while any thread has an open trace.
void count_traces(int change) {
  static auto& mutex = *new std::mutex;
  static int count = 0;
  const std::lock_guard lock(mutex);
  count += change;
  Observer::present = count != 0 ? &the_observer() : nullptr;
}

std::uint64_t present_recording() { return is_recording() ? Birth::now().graph : 0; }

}  // namespace

bool Port::is_cleared(std::span<const Port> all) const {
  return is_written && std::ranges::none_of(all, [&](const Port& other) {
           return other.carries && other.variable == variable && other.view == view;
         });
}

Trace::Hiding::Hiding(Trace& trace) : innermost_(thread_trace), outer_(trace.outer_) {
  set(State::hidden);
  thread_trace = outer_;
}

Trace::Hiding::~Hiding() {
  set(State::open);
  thread_trace = innermost_;
}

void Trace::Hiding::set(State state) const {
  for (Trace* each = innermost_; each != outer_; each = each->outer_) each->level_->state = state;
}

Trace::Trace(Mode mode) : mode_(mode), outer_(thread_trace), recording_(present_recording()) {
  count_traces(1);
  thread_trace = this;
}

void Trace::close() {
  if (level_->state.exchange(State::closed) == State::closed) return;
  thread_trace = outer_;
  count_traces(-1);
}

Trace* Trace::innermost() { return thread_trace; }

std::shared_ptr<Variable> Trace::follow(const Tensor& x) {
  std::shared_ptr<Variable> variable = new_variable(x, level_);
  mark(x, variable);
  return variable;
}

Port Trace::port_of(const Tensor& x) const {
  Port port{variable_of(x, *level_), x.layout()};
  port.was_active = port.variable != nullptr;
  if (port.was_active && port.variable->type != x.dtype()) {
    throw NotDifferentiable(fmt::format("memory that holds {} with a derivative is used as {}.",
                                        to_string(port.variable->type), to_string(x.dtype())),
                            "keep one float type in each array, and convert with lw::astype.");
  }
  return port;
}

std::vector<Tensor> Trace::perform(const std::shared_ptr<const Operation>& operation,
                                   std::span<const Operand> operands) {
  if (present_recording() != recording_) {
    throw NotDifferentiable("a graph is recorded inside a function that is being differentiated.",
                            "record the whole call of grad or value_and_grad instead.");
  }
  const Hiding hiding(*this);
  Passage passage(*this, operation, operands);
  passage.seal = [&](bool is_sealed) { hiding.set(is_sealed ? State::sealed : State::hidden); };
  std::vector<Tensor> results = pass(passage);
  passage.finish(results);
  return results;
}

Trace::Passage::Passage(Trace& trace, const std::shared_ptr<const Operation>& its_operation,
                        std::span<const Operand> its_operands)
    : operation(its_operation), operands(its_operands), trace_(trace) {
  ports.reserve(operands.size() + 1);
  for (const Operand& operand : operands) {
    ports.push_back(trace.port_of(operand.view));
    ports.back().is_written = operand.is_written;
    active_.push_back(ports.back().was_active);
  }
  if (operation->is_composite()) return;
  flow_ = operation->flow(trace.mode_, active_);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Port& port = ports[k];
    port.carries = port.is_written && flow_.carries[k];
    if (!port.carries || port.variable != nullptr) continue;
    if (is_exposed(operands[k].view)) {
      throw NotDifferentiable(
          "a value that depends on the differentiated arguments is written to memory that the "
          "host or another library can read, where its derivative would be lost.",
          "write to a tensor of Lanewise's own, or write stop_gradient(x).");
    }
    const std::shared_ptr<Variable> variable = new_variable(operands[k].view, trace.level_);
    for (std::size_t other = 0; other < operands.size(); ++other) {
      if (identity_of(operands[other].view) == identity_of(operands[k].view))
        ports[other].variable = variable;
    }
  }
}

std::vector<Tensor> Trace::Passage::run() {
  if (!operation->is_composite()) return gradient::perform(operation, operands);
  std::vector<Operand> copies;
  for (const Operand& operand : operands) {
    const Tensor copy = astype(operand.view, operand.view.dtype());
    copies.push_back({Tensor(copy.storage(), copy.layout(), false)});
  }
  seal(true);
  std::vector<Tensor> results = operation->run(copies);
  seal(false);
  flow_ = operation->flow(trace_.mode_, active_);
  return results;
}

void Trace::Passage::add_results(const std::vector<Tensor>& results) {
  for (const Tensor& result : results) {
    const bool carries =
        flow_.carries[ports.size()] && is_float(result.dtype()) && result.size() != 0;
    ports.push_back({.variable = carries ? new_variable(result, trace_.level_) : nullptr,
                     .view = result.layout(),
                     .is_written = true,
                     .carries = carries});
  }
}

bool Trace::Passage::matters() const {
  return operation->is_composite() || std::ranges::count(flow_.carries, true) != 0 ||
         std::ranges::any_of(ports,
                             [](const Port& port) { return port.is_written && port.variable; });
}

void Trace::Passage::finish(const std::vector<Tensor>& results) const {
  for (std::size_t k = 0; k < ports.size(); ++k) {
    const Port& port = ports[k];
    if (!port.is_written || port.variable == nullptr) continue;
    const Tensor& x = k < operands.size() ? operands[k].view : results[k - operands.size()];
    port.variable->was_written = true;
    const bool is_constant =
        port.variable->is_all(port.view) && std::ranges::none_of(ports, [&](const Port& other) {
          return other.variable == port.variable && other.carries;
        });
    is_constant ? unmark(x, *trace_.level_) : mark(x, port.variable);
  }
}

std::vector<Tensor> perform(const std::shared_ptr<const Operation>& operation,
                            std::span<const Operand> operands) {
  if (observer() != nullptr) {
    for (const Operand& operand : operands) require_within_reach(operand.view);
    for (Trace* trace = thread_trace; trace != nullptr; trace = trace->outer()) {
      const auto is_active = [&](const Operand& x) { return trace->port_of(x.view).was_active; };
      if (operation->is_collective() || std::ranges::any_of(operands, is_active))
        return trace->perform(operation, operands);
    }
  }
  std::optional<Unobserved> unobserved;
  if (!operation->is_composite()) unobserved.emplace();
  return operation->run(operands);
}

}  // namespace lanewise::detail::gradient
