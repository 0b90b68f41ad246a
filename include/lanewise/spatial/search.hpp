// A loop in a kernel over what a query finds.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lanewise/lang/value.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail::spatial {

/// What is recorded between `begin` and `end` is the loop's body, and may break and continue.
class Search {
 public:
  virtual ~Search() = default;

  /// Gives the position of what was found, and then any coordinates that go with it.
  virtual std::vector<Value> begin() = 0;
  virtual void end() = 0;
};

/// Records that host code has jumped out of the loop.
void abandon(Search& search, Location where) noexcept;

/// Its one iteration on the host records the loop's body. `item` makes that of `begin`'s values.
template <class Item>
class SearchRange {
 public:
  using MakeItem = Item (*)(const std::vector<Value>&);
  struct End {};

  class Iterator {
   public:
    explicit Iterator(const SearchRange& range)
        : range_(range), search_(range.start_()), found_(search_->begin()) {}
    Iterator(const Iterator&) = delete;
    Iterator& operator=(const Iterator&) = delete;
    ~Iterator() {
      if (!closed_) abandon(*search_, range_.where_);
    }

    Item operator*() const { return range_.item_(found_); }
    bool operator!=(End /*end*/) const { return !closed_; }
    void operator++() {
      closed_ = true;
      search_->end();
    }

   private:
    const SearchRange& range_;
    std::unique_ptr<Search> search_;
    std::vector<Value> found_;
    bool closed_ = false;
  };

  SearchRange(std::function<std::unique_ptr<Search>()> start, MakeItem item, Location where)
      : start_(std::move(start)), item_(item), where_(where) {}

  Iterator begin() const { return Iterator(*this); }
  End end() const { return {}; }

 private:
  std::function<std::unique_ptr<Search>()> start_;
  MakeItem item_;
  Location where_;
};

inline I32 position_in(const std::vector<Value>& found) { return I32(found[0].handle()); }

}  // namespace lanewise::detail::spatial
LANEWISE_EXPORT_END
