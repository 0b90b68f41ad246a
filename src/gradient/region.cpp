#include "gradient/region.hpp"

#include <algorithm>
#include <ranges>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"

namespace lanewise::detail::gradient {

void Region::Memory::keep(const Tensor& view) {
  constexpr std::size_t most_parts = 256;
  const Layout place = without_repeats(view.layout());
  const auto covers = [&](const std::pair<Layout, Kept>& part) {
    const Layout& known = part.first;
    return known == place || (!known.is_empty() && known.is_contiguous() &&
                              known.first() <= place.first() && place.last() <= known.last());
  };
  const bool has_all_it_needs =
      place.is_empty() ? !parts.empty() : std::ranges::any_of(parts, covers);
  if (is_result || has_all_it_needs) return;
  kept_size += place.shape.size();
  if (kept_size < size / 2 && parts.size() < most_parts) {
    parts.emplace_back(place, Kept(Tensor(view.storage(), place, false)));
  } else {
    parts.emplace_back(Layout::contiguous(size), Kept(memory_of(view)));
  }
}

// Backwards, because a later part may have elements that the region had written by then.
Tensor Region::Memory::restored() const {
  const Tensor last = parts.back().second.get();
  Tensor all = last.size() == size ? copy_of(last) : empty(size, last.dtype(), last.device());
  for (const auto& [place, values] : parts | std::views::reverse) {
    const Tensor target(all.storage(), place, true);
    if (target.size() != size) target.assign(values.get());
  }
  return all;
}

int Region::add_memory(Memory memory) {
  const auto number = static_cast<int>(memories_.size());
  if (memory.variable != nullptr) numbers_[memory.variable.get()] = number;
  memories_.push_back(std::move(memory));
  return number;
}

Region::Call Region::prepare(const std::shared_ptr<const Operation>& operation,
                             std::span<const Operand> operands, std::span<const Port> ports) {
  std::vector<const void*> identities;
  for (const Operand& operand : operands) identities.push_back(identity_of(operand.view));
  const auto memory_for = [&](std::size_t k, const Call& call) {
    const Port& port = ports[k];
    if (const auto known = numbers_.find(port.variable.get()); known != numbers_.end())
      return known->second;
    bool is_whole = port.variable != nullptr;
    for (std::size_t other = 0; other < operands.size(); ++other) {
      if (identities[other] != identities[k]) continue;
      if (other < k) return call.operands[other].memory;
      is_whole |= operands[other].is_written;
    }
    if (!is_whole) return -1;
    return add_memory({port.variable, port.was_active, memory_of(operands[k].view).size()});
  };
  Call call{operation};
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const int memory = memory_for(k, call);
    if (memory >= 0) memories_[memory].keep(operands[k].view);
    call.operands.push_back({memory, ports[k].view, operands[k].is_written,
                             memory < 0 ? Kept(operands[k].view) : Kept()});
  }
  return call;
}

void Region::add(Call call, std::span<const Port> results) {
  for (const Port& result : results)
    call.results.push_back(result.variable != nullptr
                               ? add_memory({.variable = result.variable, .is_result = true})
                               : -1);
  calls_.push_back(std::move(call));
}

std::vector<Tensor> Region::replay(Tape& tape,
                                   std::vector<std::shared_ptr<Variable>>& inputs) const {
  std::vector<Tensor> contents(memories_.size());
  for (std::size_t k = 0; k < memories_.size(); ++k) {
    const Memory& memory = memories_[k];
    if (memory.parts.empty()) continue;
    contents[k] = memory.restored();
    if (memory.is_input) inputs[k] = tape.follow(contents[k]);
  }
  for (const Call& call : calls_) {
    if (call.operation == nullptr) {
      call.begins ? tape.begin_region() : tape.end_region();
      continue;
    }
    std::vector<Operand> operands;
    operands.reserve(call.operands.size());
    for (const Call::Place& place : call.operands) {
      operands.push_back({place.memory < 0
                              ? place.constant.get()
                              : Tensor(contents[place.memory].storage(), place.view, true),
                          place.is_written});
    }
    std::vector<Tensor> results = perform(call.operation, operands);
    for (std::size_t k = 0; k < call.results.size(); ++k) {
      if (call.results[k] >= 0) contents[call.results[k]] = std::move(results[k]);
    }
  }
  return contents;
}

void Region::pull(Cotangents& cotangents) const {
  const auto is_reached = [&](const Memory& memory) {
    return cotangents.contains(memory.variable.get()) && memory.variable->was_written;
  };
  const auto is_collective = [](const Call& call) {
    return call.operation != nullptr && call.operation->is_collective();
  };
  if (std::ranges::none_of(memories_, is_reached) && std::ranges::none_of(calls_, is_collective))
    return;
  Tape tape;
  std::vector<std::shared_ptr<Variable>> inputs(memories_.size());
  std::vector<Tensor> contents = replay(tape, inputs);
  Cotangents inner;
  for (std::size_t k = 0; k < memories_.size(); ++k) {
    auto moved = cotangents.extract(memories_[k].variable.get());
    if (!moved) continue;
    if (const std::shared_ptr<Variable> last = tape.port_of(contents[k]).variable)
      inner[last.get()] = std::move(moved.mapped());
  }
  tape.close();
  contents.clear();
  tape.pull(inner, true);
  for (std::size_t k = 0; k < memories_.size(); ++k) {
    if (auto moved = inner.extract(inputs[k].get()))
      cotangents[memories_[k].variable.get()] = std::move(moved.mapped());
  }
}

}  // namespace lanewise::detail::gradient
