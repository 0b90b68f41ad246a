// One launch of a CUDA shader: `arguments.cpp` checks what it is given, and `launch.cpp` starts it.
#pragma once

#include <forward_list>

#include "compute/cuda/cuda_shader.hpp"

namespace lanewise::detail {

/// Text such as "parameter 2 (float const*)".
std::string describe_parameter(int position, const std::string& declaration);

/// With numbers, structs and arrays on the device for its arguments, it allocates nothing.
class CudaShader::Launch {
 public:
  Launch(const CudaShader& shader, const Loaded& loaded, std::size_t argument_count)
      : shader_(shader),
        loaded_(loaded),
        program_(*loaded.program),
        device_(*loaded.device),
        count_(static_cast<int>(program_.parameters.size())),
        values_(count_),
        words_(count_),
        touches_(argument_count + 1) {}

  /// Throws for any that is wrong or missing.
  void take(ShaderArguments arguments);
  /// False unless they are in order, and plainly right.
  bool take(std::span<const PlainArgument> arguments);
  void start(const Xyz& groups);

 private:
  using Type = cuda_source::Type;
  /// A parameter's position, or after those, a variable's.
  using Slot = int;

  /// Room that is not initialised, on the stack unless there is much.
  template <class T>
  class Room {
   public:
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): it is written before it is read.
    explicit Room(std::size_t count) {
      if (count <= few) return;
      many_ = std::make_unique<T[]>(count);
      start_ = many_.get();
    }
    Room(const Room&) = delete;
    Room& operator=(const Room&) = delete;
    ~Room() = default;
    T* data() const { return start_; }
    T& operator[](std::size_t k) const { return start_[k]; }

   private:
    static constexpr std::size_t few = 64;
    alignas(T) std::byte few_[few * sizeof(T)];
    std::unique_ptr<T[]> many_;
    T* start_ = reinterpret_cast<T*>(few_);
  };

  struct Copy {
    Place target, source;
    std::size_t bytes;
  };

  void take_value(Slot slot, const BoundData& data);
  void take_number(Slot slot, Number number);
  void take_pointer(Slot slot, const BoundData& data);
  void take_variable(const std::string& name, const BoundData& data);
  /// The data's array, or a copy on the device of what the host gives.
  const ArrayRef& array_for(Slot slot, const BoundData& data);
  void check_elements(Slot slot, const BoundData& data) const;
  void check_size(Slot slot, std::size_t bytes) const;
  void check_strides(Slot slot, const ArrayRef& array) const;
  std::vector<std::int64_t> told_integers() const;
  void touch(const std::shared_ptr<Allocation>& allocation, bool writes, bool reads = true) {
    touches_[touch_count_++] = {&allocation, writes, reads};
    has_peer_ = has_peer_ || allocation->peer != nullptr;
  }

  const Type& type_of(Slot slot) const;
  std::string name_of(Slot slot) const;
  Namer namer(Slot slot) const {
    return [this, slot] { return name_of(slot); };
  }
  /// Throws, with the names of the shader and the slot before `problem`.
  template <class Kind>
  [[noreturn]] void refuse(Slot slot, const std::string& problem, const std::string& fix) const {
    throw Kind(shader_.describe() + ": " + name_of(slot) + " " + problem, fix);
  }
  [[noreturn]] void refuse_key(const BindingKey& key) const;

  void enqueue(const std::array<std::uint32_t, 3>& grid);
  static void run(Queue& queue, Code& code, const std::array<std::uint32_t, 3>& grid, void** values,
                  std::span<const Copy> before, std::span<const Copy> after);

  const CudaShader& shader_;
  const Loaded& loaded_;
  const cuda_source::Program& program_;
  DeviceState& device_;
  ShaderArguments arguments_;
  const int count_;     // Of the parameters.
  Room<void*> values_;  // Where each one's bytes are.
  Room<Bits> words_;    // Those of numbers and addresses.
  Room<Touch> touches_;
  std::size_t touch_count_ = 0;
  bool has_peer_ = false;
  std::forward_list<ArrayRef> staged_;
  std::vector<Copy> before_, after_;  // To and from variables.
};

}  // namespace lanewise::detail
