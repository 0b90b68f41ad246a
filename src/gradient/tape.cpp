#include "gradient/tape.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "gradient/region.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/streams/interruption.hpp"

namespace lanewise::detail::gradient {
namespace {

struct Step final : Tape::Entry {
  void pull(Cotangents& cotangents) const override;

  std::shared_ptr<const Operation> operation;
  std::vector<Port> ports;
  std::vector<std::pair<int, Kept>> kept;
};

class Pulling final : public Backward {
 public:
  Pulling(const Step& step, Cotangents& cotangents) : step_(step), cotangents_(cotangents) {}

  bool is_wanted(int port) const override { return step_.ports[port].was_active; }

  Tensor kept(int port) const override {
    const auto found = std::ranges::find(step_.kept, port, &std::pair<int, Kept>::first);
    if (found == step_.kept.end()) internal_error("a rule reads a value that it did not keep");
    return found->second.get();
  }

  std::optional<Change> peek(int number) override {
    const Port& port = step_.ports[number];
    const auto found = cotangents_.find(port.variable.get());
    if (found == cotangents_.end()) return std::nullopt;
    return found->second.at(*port.variable, port.view);
  }

  std::optional<Change> take(int number) override {
    const Port& port = step_.ports[number];
    std::optional<Change> change = peek(number);
    if (!change || !port.was_active) return change;
    // A deferred copy, so that the zeros go into the same memory.
    if (!port.variable->is_all(port.view))
      change->values = astype(change->values, port.variable->type);
    cotangents_[port.variable.get()].replace(*port.variable, port.view, std::nullopt);
    return change;
  }

  void add(int number, const Change& change) override {
    const Port& port = step_.ports[number];
    cotangents_[port.variable.get()].add(*port.variable, port.view, change);
  }

  Tensor in_place(int number) override {
    const Port& port = step_.ports[number];
    return cotangents_[port.variable.get()].pin(*port.variable, port.view);
  }

 private:
  const Step& step_;
  Cotangents& cotangents_;
};

void Step::pull(Cotangents& cotangents) const {
  const auto cotangent_of = [&](const Port& port) -> Derivative* {
    const auto found = cotangents.find(port.variable.get());
    return found != cotangents.end() && !found->second.is_zero() ? &found->second : nullptr;
  };
  bool is_reached = false;
  for (const Port& port : ports) {
    is_reached |= port.carries && operation->is_collective();
    Derivative* const cotangent = port.is_written ? cotangent_of(port) : nullptr;
    if (cotangent == nullptr) continue;
    is_reached |= port.carries;
    if (port.is_cleared(ports)) cotangent->replace(*port.variable, port.view, std::nullopt);
  }
  if (is_reached) {
    Pulling pulling(*this, cotangents);
    operation->pull(pulling);
  }
  for (const Port& port : ports) {
    if (!port.was_active) cotangents.erase(port.variable.get());
    if (Derivative* const cotangent = cotangent_of(port)) cotangent->unpin();
  }
}

}  // namespace

std::vector<Tensor> Tape::pass(Passage& passage) {
  if (!passage.matters()) return passage.run();
  if (region_ != nullptr) {
    Region::Call call = region_->prepare(passage.operation, passage.operands, passage.ports);
    std::vector<Tensor> results = passage.run();
    passage.add_results(results);
    region_->add(std::move(call), std::span(passage.ports).subspan(passage.operands.size()));
    return results;
  }
  if (auto own = passage.operation->for_tape(passage.active())) passage.operation = std::move(own);
  auto step = std::make_unique<Step>();
  int port = 0;
  const auto keep = [&](const Tensor& x) {
    if (passage.keeps(port)) step->kept.emplace_back(port, Kept(x));
    ++port;
  };
  for (const Operand& operand : passage.operands) keep(operand.view);
  std::vector<Tensor> results = passage.run();
  passage.add_results(results);
  std::ranges::for_each(results, keep);
  step->operation = passage.operation;
  step->ports = passage.ports;
  entries_.push_back(std::move(step));
  return results;
}

void Tape::pull(Cotangents& cotangents, bool is_last) {
  for (std::size_t k = entries_.size(); k-- > 0;) {
    if (k % 256 == 255) check_interruption();
    const ThreadChoice scope(Reproducible{entries_[k]->is_reproducible || is_reproducible()});
    entries_[k]->pull(cotangents);
    if (is_last) entries_.pop_back();
  }
}

void Tape::begin_region() {
  if (depth_++ != 0) return region_->note_inner(true);
  auto region = std::make_unique<Region>();
  region_ = region.get();
  entries_.push_back(std::move(region));
}

void Tape::end_region() {
  if (--depth_ != 0) return region_->note_inner(false);
  region_ = nullptr;
}

}  // namespace lanewise::detail::gradient
