// Turns the settings of a generic kernel into the bytes under which it is cached. Internal.
//
// A struct is taken apart into its members by a structured binding, so none can be left out, and
// padding never counts. A pointer to data is refused, because what it points to could change.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lanewise/lang/handle.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// Stands for the initialiser of any one member.
struct AnySetting {
  template <class T>
    requires(!is_optional<T>)  // An optional is made from what it holds.
  operator T() const;
};

template <class T, class... Members>
constexpr int count_members() {
  if constexpr (requires { T{Members()..., AnySetting()}; }) {
    return count_members<T, Members..., AnySetting>();
  } else {
    return sizeof...(Members);
  }
}

template <class T, class Visit>
auto visit_members(const T& setting, const Visit& visit) {
  constexpr int count = count_members<T>();
  static_assert(count <= 12,
                "lanewise: lw::fixed takes a struct of at most 12 members. Fix: "
                "gather some into a struct of their own.");
#define LANEWISE_MEMBERS(number, ...)    \
  if constexpr (count == (number)) {     \
    const auto& [__VA_ARGS__] = setting; \
    return visit(__VA_ARGS__);           \
  }
  static_assert(count != 0 || std::is_empty_v<T>,
                "lanewise: lw::fixed cannot see this struct's members. Fix: use plain values.");
  LANEWISE_MEMBERS(1, a)
  LANEWISE_MEMBERS(2, a, b)
  LANEWISE_MEMBERS(3, a, b, c)
  LANEWISE_MEMBERS(4, a, b, c, d)
  LANEWISE_MEMBERS(5, a, b, c, d, e)
  LANEWISE_MEMBERS(6, a, b, c, d, e, f)
  LANEWISE_MEMBERS(7, a, b, c, d, e, f, g)
  LANEWISE_MEMBERS(8, a, b, c, d, e, f, g, h)
  LANEWISE_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  LANEWISE_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  LANEWISE_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  LANEWISE_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef LANEWISE_MEMBERS
  if constexpr (count == 0 || count > 12) return visit();
}

template <class T>
concept PlainSetting =
    Scalar<T> || std::is_enum_v<T> || std::is_function_v<std::remove_pointer_t<T>>;
template <class T>
concept SettingList = requires(const T& list) { list.end() - list.begin(); };

/// Whether a key can hold a `T`. `Depth` ends the search in a type that holds a list of itself.
template <class T, int Depth = 8>
constexpr bool is_setting() {
  if constexpr (Depth == 0 || PlainSetting<T> || std::is_same_v<T, Number>) {
    return true;
  } else if constexpr (is_optional<T>) {
    return is_setting<typename T::value_type, Depth - 1>();
  } else if constexpr (SettingList<T>) {
    return is_setting<std::remove_cvref_t<decltype(*std::declval<const T&>().begin())>,
                      Depth - 1>();
  } else if constexpr (std::is_aggregate_v<T> && std::is_class_v<T>) {
    const auto all = []<class... Members>(const Members&...) {
      return std::bool_constant<(is_setting<Members, Depth - 1>() && ...)>();
    };
    return decltype(visit_members(std::declval<const T&>(), all))::value;
  } else {
    return false;
  }
}

class KernelKey {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): the room stays uninitialised.
  KernelKey() {}

  template <class... Ts>
  void add(const Ts&... settings) {
    (add_one(settings), ...);
  }
  /// Quicker than `add` of a string.
  void add_text(std::string_view text) {
    add_one(static_cast<std::uint32_t>(text.size()));
    if (!text.empty()) append(text.data(), text.size());
  }
  std::string_view bytes() const {
    return size_ <= sizeof(room_) ? std::string_view(room_, size_) : overflow_;
  }

 private:
  template <class T>
  void add_one(const T& setting) {
    if constexpr (PlainSetting<T>) {
      append(&setting, sizeof(T));
    } else if constexpr (std::is_same_v<T, Number>) {
      add(setting.type, setting.bits);
    } else if constexpr (is_optional<T>) {
      add_one(setting.has_value());
      if (setting) add_one(*setting);
    } else if constexpr (SettingList<T>) {
      add_one(static_cast<std::uint32_t>(setting.end() - setting.begin()));
      for (const auto& item : setting) add_one(item);
    } else {
      visit_members(setting, [this](const auto&... members) { this->add(members...); });
    }
  }

  void append(const void* data, std::size_t bytes) {
    if (size_ + bytes > sizeof(room_)) return append_beyond_room(data, bytes);
    std::memcpy(room_ + size_, data, bytes);
    size_ += bytes;
  }
  void append_beyond_room(const void* data, std::size_t bytes);

  std::size_t size_ = 0;
  char room_[512];  // So that finding a kernel seldom allocates.
  std::string overflow_;
};

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
