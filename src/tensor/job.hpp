// One launch of a kernel that an algorithm writes for itself.
#pragma once

#include <charconv>
#include <functional>
#include <string>
#include <vector>

#include "lanewise/tensor/tensor.hpp"
#include "passes/target.hpp"
#include "runtime/library_kernels.hpp"

namespace lanewise::detail::tensor {

using Position = std::vector<ir::Value>;

const Target& target_of(const Tensor& x);
inline bool is_on_gpu(const Tensor& x) { return target_of(x).placement == Placement::hardware; }
bool has_type(const Device& device, DType type);
/// The lanes for a group of an algorithm's own: 256, or on the least of WebGPU's adapters 128.
int usual_group(const Device& device);
/// Throws unless both are on one device.
void require_same_device(const Tensor& a, const Tensor& b, const char* action);

/// `x` itself if it has the type already.
Tensor converted(const Tensor& x, DType type);
/// A view of the same bytes, as another type of the same size.
Tensor reinterpreted(const Tensor& x, DType type);
/// As (before, along, after), for one of its axes.
Tensor around_axis(const Tensor& x, int axis);

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
/// The least power of two that reaches `size`, but not above `most`.
int power_to_cover(std::int64_t size, int most);
/// The narrower signed type that holds positions up to `size`, with room to overshoot.
DType position_type(std::int64_t size);

template <class... Parts>
std::string key_of(const Parts&... parts) {
  char text[21 * sizeof...(parts)];
  char* end = text;
  for (const std::int64_t part : {static_cast<std::int64_t>(parts)...}) {
    end = std::to_chars(end, end + 20, part).ptr;
    *end++ = ' ';
  }
  return {text, end};
}

/// Collects the arguments, and gives handles by which the kernel's code names them.
class Job {
 public:
  class Argument {
   public:
    Argument() = default;
    Argument(Job* job, int position) : job_(job), position_(position) {}

    explicit operator bool() const { return job_ != nullptr; }
    DType type() const { return job_->parameters_[position_].array.element->fields[0].type; }
    /// Of a number.
    ir::Expr value() const;
    /// Of an array. What is stored is converted to its type.
    ir::Expr shape(int axis) const;
    ir::Expr operator()(const Position& position) const;
    void store(const Position& position, ir::Expr value) const;
    ir::Expr update(Atomic kind, const Position& position, ir::Expr value) const;

   private:
    Job* job_ = nullptr;
    int position_ = 0;
  };

  explicit Job(const char* name) : name_(name) { parameters_.reserve(6); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  /// `label` names the array in a fault.
  Argument reads(const Tensor& x, const char* label = "an input");
  Argument writes(const Tensor& x, const char* label = "the result");
  Argument takes(Number number);
  /// Makes an access out of range a fault with this advice. Otherwise there must be none.
  void check_bounds(const char* fix) { fix_ = fix; }

  /// The type of `shape`, `index` and `group_index`, wide enough for every array.
  DType index_type() const { return wide_ ? int64 : int32; }
  ir::Expr index(int axis) const { return out_->query(Op::index, index_type(), axis); }
  ir::Expr group_index(int axis) const { return out_->query(Op::group_index, index_type(), axis); }

  /// With a `group`, `counts` are groups; else lanes. `build` runs only for a new kernel: `key`
  /// must cover all that it depends on, apart from the arguments' types and ranks and the sizes
  /// here.
  void launch(const Shape& counts, const Shape& group, const std::string& key,
              const std::function<void(ir::Builder&)>& build);

 private:
  struct Parameter {
    Role role;
    ArrayRef array;  // Of a number, only the element.
    const char* label;
    Number number = {};
  };

  Argument add(Role role, ArrayRef array, const char* label);

  const char* name_;
  const char* fix_ = nullptr;
  bool wide_ = false;
  std::vector<Parameter> parameters_;
  ir::Builder* out_ = nullptr;
};

}  // namespace lanewise::detail::tensor
