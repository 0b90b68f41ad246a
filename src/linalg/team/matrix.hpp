// A matrix inside a kernel: in a lane's variables, in shared memory, or in an argument.
#pragma once

#include <functional>
#include <optional>

#include "linalg/team/entry.hpp"

namespace lanewise::detail::dense {

/// A position or a size. Arithmetic on those that the host knows stays on the host, so that a loop
/// over a lane's own matrix unrolls into plain variables.
class Index {
 public:
  Index(int number) : known_(number), most_(number) {}
  Index(const Value& value, int most = 0) : value_(value), most_(most) {}
  Index(const Index&) = default;
  Index& operator=(const Index&) = delete;
  ~Index() = default;

  std::optional<int> known() const { return known_; }
  Value value() const { return known_ ? Value(int32, *known_) : value_; }
  /// For a size: the most that it can be, or 0 if that is unknown.
  int most() const { return most_; }

 private:
  std::optional<int> known_;
  Value value_;
  int most_;
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index half_of(const Index& a);
Index least_of(const Index& a, const Index& b);
/// `a < b ? if_true : if_false`.
Index if_less(const Index& a, const Index& b, const Index& if_true, const Index& if_false);

/// From `begin` up to `end`, which is left out.
struct Span {
  Span(const Index& first, const Index& past) : begin(first), end(past) {}
  Span(const Index& size) : begin(0), end(size) {}

  Index begin, end;
};

/// A handle: its copies and views share the entries.
struct Matrix {
  Entry operator()(const Index& row, const Index& column) const { return load(row, column); }
  /// A real entry gets an imaginary part if the matrix is complex.
  void set(const Index& row, const Index& column, const Entry& entry) const;

  Matrix block(const Span& its_rows, const Span& its_columns) const;
  /// The conjugate transpose.
  Matrix adjoint() const;
  /// With the rows, and the columns too if `both`, in reverse order.
  Matrix flipped(bool both) const;

  Index rows, columns;
  DType type;
  std::function<Entry(const Index&, const Index&)> load;
  std::function<void(const Index&, const Index&, const Entry&)> store;
};

/// Zeros. A position that only the lane knows chooses among the variables.
Matrix matrix_of_variables(int rows, int columns, DType type);
/// Uninitialised, with room for the most that the sizes can be.
Matrix shared_matrix(const Index& rows, const Index& columns, int pitch, DType type);
/// One of the matrices of an array of rank 3.
Matrix matrix_in(const AnyArray& array, const Value& item, const Index& rows, const Index& columns);

/// The identity's entry.
Entry delta(const Index& row, const Index& column, DType type);

}  // namespace lanewise::detail::dense
