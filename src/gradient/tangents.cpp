#include "gradient/tangents.hpp"

#include <map>

namespace lanewise::detail::gradient {

class Tangents::Step final : public Forward {
 public:
  Step(Tangents& trace, Passage& passage) : trace_(trace), passage_(passage) {}

  std::span<const Operand> operands() const override { return passage_.operands; }

  std::optional<Change> tangent(int number) override {
    const Port& port = passage_.ports[number];
    if (!port.was_active) return std::nullopt;
    return trace_.of(port.variable).at_or_zeros(*port.variable, port.view);
  }

  std::vector<Tensor> run() override { return passage_.run(); }

  void set(int number, const Change& change) override {
    if (number >= std::ssize(passage_.operands)) return void(results_.emplace(number, change));
    const Port& port = passage_.ports[number];
    if (port.variable != nullptr)
      trace_.of(port.variable).replace(*port.variable, port.view, change);
  }

  Tensor in_place(int number) override {
    const Port& port = passage_.ports[number];
    return trace_.of(port.variable).pin(*port.variable, port.view);
  }

  /// Once the results have their ports.
  void finish() {
    for (int number = 0; number < std::ssize(passage_.ports); ++number) {
      const Port& port = passage_.ports[number];
      if (port.variable == nullptr) continue;
      Derivative& derivative = trace_.of(port.variable);
      derivative.unpin();
      if (const auto found = results_.find(number); found != results_.end())
        derivative.add(*port.variable, port.view, found->second);
      if (port.is_cleared(passage_.ports))
        derivative.replace(*port.variable, port.view, std::nullopt);
    }
  }

 private:
  Tangents& trace_;
  Passage& passage_;
  std::map<int, Change> results_;
};

std::vector<Tensor> Tangents::pass(Passage& passage) {
  drop_unreachable();
  Step step(*this, passage);
  std::vector<Tensor> results = passage.matters() ? passage.operation->push(step) : passage.run();
  passage.add_results(results);
  step.finish();
  return results;
}

// Memory ends under the graph's lock, where no tensor may, so its tangent ends here.
void Tangents::drop_unreachable() {
  if (++steps_since_dropping_ < tangents_.size() / 16) return;
  steps_since_dropping_ = 0;
  std::erase_if(tangents_, [](const auto& entry) { return entry.first.use_count() == 1; });
}

}  // namespace lanewise::detail::gradient
