// Records a function at its first call, and only a call at each later one.
#include "lang/functions.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "lanewise/lang/function.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {

const RecordedFunctions::Entry* RecordedFunctions::find(const Key& key) const {
  const auto found = functions_.find(key);
  return found != functions_.end() ? &found->second : nullptr;
}

void RecordedFunctions::forget_since(std::size_t instructions) {
  std::erase_if(functions_, [&](const auto& entry) {
    return entry.second.function != ir::no_value && entry.second.function >= instructions;
  });
}

std::uint64_t new_function_identity() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

std::vector<Handle> handles_in(const void* object, std::size_t bytes, Moment before,
                               Location where) {
  Recorder& recorder = Recorder::current();
  std::vector<Handle> handles(bytes / sizeof(Handle));
  std::memcpy(static_cast<void*>(handles.data()), object, handles.size() * sizeof(Handle));
  const auto is_new = [&](Handle handle) {
    return recorder.is_made_since(handle, before.instructions);
  };
  if (bytes % sizeof(Handle) != 0 || !std::ranges::all_of(handles, is_new)) {
    recorder.fail(recorder.site(where),
                  "an argument or the result of this lw::function holds more than kernel values.",
                  "pass arrays and the host's numbers as arguments of their own, or capture them.");
  }
  return handles;
}

FunctionCall::FunctionCall(std::uint64_t identity, Location where)
    : key_{identity}, where_(where) {}

void FunctionCall::add_values(const std::vector<Handle>& handles, const void* originals,
                              bool may_change) {
  Recorder& recorder = Recorder::current();
  originals_.resize(arguments_.size() + handles.size());
  may_change_.resize(originals_.size(), may_change);
  if (originals != nullptr)
    std::memcpy(static_cast<void*>(originals_.data() + arguments_.size()), originals,
                handles.size() * sizeof(Handle));
  for (const Handle handle : handles) {
    arguments_.push_back(handle);
    key_.push_back(
        static_cast<std::uint64_t>(recorder.builder.at(recorder.variable(handle)).type()));
  }
}

bool FunctionCall::is_new() const {
  Recorder& recorder = Recorder::current();
  const RecordedFunctions::Entry* found = recorder.functions.find(key_);
  if (found != nullptr && found->function == ir::no_value) {
    recorder.fail(recorder.site(where_),
                  "this lw::function calls itself with the same arguments of the host's.",
                  "write the recursion as a loop, or count its depth in an int argument.");
  }
  return found == nullptr;
}

std::vector<Handle> FunctionCall::begin() {
  Recorder& recorder = Recorder::current();
  std::vector<DType> types;
  types.reserve(arguments_.size());
  for (const Handle handle : arguments_)
    types.push_back(recorder.builder.at(handle.variable).type());
  recorder.functions.add(key_, {});
  function_ = recorder.open_function(static_cast<int>(types.size()));
  parameters_.reserve(types.size());
  for (const DType type : types)
    parameters_.push_back(recorder.hold(
        recorder.builder.argument(function_, static_cast<int>(parameters_.size()), type)));
  return parameters_;
}

void FunctionCall::end(const std::vector<Handle>& results) {
  Recorder& recorder = Recorder::current();
  std::vector<ir::Value> values;
  values.reserve(results.size());
  for (const Handle handle : results) values.push_back(recorder.read(handle));
  RecordedFunctions::Captures all;
  for (const ir::Instr& instr : std::span(recorder.builder.program().instrs).subspan(function_)) {
    if (instr.op == Op::get || instr.op == Op::set) all.used.insert(instr.args[0]);
    if (instr.op == Op::set) all.assigned.insert(instr.args[0]);
    if (instr.op != Op::call) continue;
    const auto& [used, assigned] = recorder.functions.captures[instr.args[0]];
    all.used.insert(used.begin(), used.end());
    all.assigned.insert(assigned.begin(), assigned.end());
  }
  recorder.functions.captures[function_] = {
      {all.used.begin(), all.used.lower_bound(function_)},
      {all.assigned.begin(), all.assigned.lower_bound(function_)}};
  RecordedFunctions::Entry entry{function_};
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    if (!may_change_[k] || !all.assigned.contains(parameters_[k].variable)) continue;
    entry.changed.push_back(k);
    values.push_back(recorder.read(parameters_[k]));
  }
  recorder.close_function(values);
  recorder.functions.add(key_, std::move(entry));
}

void FunctionCall::abandon() { Recorder::current().functions.remove(key_); }

bool FunctionCall::has_aliases() const {
  RecordedFunctions& functions = Recorder::current().functions;
  const RecordedFunctions::Entry& entry = *functions.find(key_);
  const RecordedFunctions::Captures& captures = functions.captures.at(entry.function);
  std::map<ir::Value, int> names;
  for (const Handle original : originals_) {
    if (captures.assigned.contains(original.variable)) return true;
    ++names[original.variable];
  }
  return std::ranges::any_of(entry.changed, [&](std::size_t k) {
    return names[originals_[k].variable] > 1 || captures.used.contains(originals_[k].variable);
  });
}

std::vector<Handle> FunctionCall::make() const {
  Recorder& recorder = Recorder::current();
  const auto& [function, changed] = *recorder.functions.find(key_);
  recorder.require_callable(function);
  std::vector<ir::Value> values;
  values.reserve(arguments_.size());
  for (const Handle handle : arguments_) values.push_back(recorder.read(handle));
  std::vector<Handle> results;
  for (const ir::Expr result : recorder.builder.call(function, values))
    results.push_back(recorder.hold(result));
  const std::size_t returned = results.size() - changed.size();
  for (std::size_t k = 0; k < changed.size(); ++k) {
    const Handle original = originals_[changed[k]];
    assign(original, results[returned + k]);
    // The function may have used the change, so it does not count as lost.
    recorder.hold(recorder.read(original));
  }
  results.resize(returned);
  return results;
}

}  // namespace lanewise::detail
