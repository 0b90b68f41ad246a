#include "linalg/team/matrix.hpp"

#include <algorithm>
#include <memory>

namespace lanewise::detail::dense {
namespace {

/// Calls `visit(is_there, row, column)` for each place that a position may be.
template <class Visit>
void for_candidates(const Index& row, const Index& column, int rows, int columns,
                    const Visit& visit) {
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < columns; ++c) {
      if (row.known().value_or(r) == r && column.known().value_or(c) == c)
        visit((row.value() == r) & (column.value() == c), r, c);
    }
  }
}

}  // namespace

Index operator+(const Index& a, const Index& b) {
  if (a.known() && b.known()) return a.most() + b.most();
  if (a.known() == 0) return b;
  return {a.value() + b.value(), a.most() + b.most()};
}

Index operator-(const Index& a, const Index& b) {
  if (a.known() && b.known()) return a.most() - b.most();
  if (b.known() == 0) return a;
  return {a.value() - b.value(), a.most()};
}

Index half_of(const Index& a) {
  if (a.known()) return a.most() / 2;
  return {a.value() >> 1, a.most() / 2};
}

Index least_of(const Index& a, const Index& b) {
  const int most = std::min(a.most(), b.most());
  if (a.known() && b.known()) return most;
  return {min(a.value(), b.value()), most};
}

Index if_less(const Index& a, const Index& b, const Index& if_true, const Index& if_false) {
  if (a.known() && b.known()) return a.most() < b.most() ? if_true : if_false;
  return select(a.value() < b.value(), if_true.value(), if_false.value());
}

void Matrix::set(const Index& row, const Index& column, const Entry& entry) const {
  const bool lacks_part = is_complex(type) && !entry.is_complex();
  store(row, column, lacks_part ? Entry{entry.re, entry.re.like(0)} : entry);
}

Matrix Matrix::block(const Span& its_rows, const Span& its_columns) const {
  const auto whole = std::make_shared<Matrix>(*this);
  const Index top = its_rows.begin, left = its_columns.begin;
  return {
      its_rows.end - top, its_columns.end - left, type,
      [=](const Index& i, const Index& j) { return whole->load(top + i, left + j); },
      [=](const Index& i, const Index& j, const Entry& x) { whole->store(top + i, left + j, x); }};
}

Matrix Matrix::adjoint() const {
  const auto whole = std::make_shared<Matrix>(*this);
  return {
      columns, rows, type,
      [=](const Index& i, const Index& j) { return conjugate(whole->load(j, i)); },
      [=](const Index& i, const Index& j, const Entry& x) { whole->store(j, i, conjugate(x)); }};
}

Matrix Matrix::flipped(bool both) const {
  const auto whole = std::make_shared<Matrix>(*this);
  const auto row = [=](const Index& i) { return whole->rows - 1 - i; };
  const auto column = [=](const Index& j) { return both ? whole->columns - 1 - j : j; };
  return {
      rows, columns, type,
      [=](const Index& i, const Index& j) { return whole->load(row(i), column(j)); },
      [=](const Index& i, const Index& j, const Entry& x) { whole->store(row(i), column(j), x); }};
}

Matrix matrix_of_variables(int rows, int columns, DType type) {
  const auto all = std::make_shared<std::vector<Entry>>(rows * columns, constant(type, 0));
  const auto load = [=](const Index& i, const Index& j) {
    if (i.known() && j.known()) return all->at(i.most() * columns + j.most());
    Entry found = constant(type, 0);
    for_candidates(i, j, rows, columns, [&](const Value& is_there, int r, int c) {
      found = pick(is_there, (*all)[r * columns + c], found);
    });
    return found;
  };
  const auto store = [=](const Index& i, const Index& j, const Entry& x) {
    if (i.known() && j.known()) {
      all->at(i.most() * columns + j.most()) = x;
      return;
    }
    for_candidates(i, j, rows, columns, [&](const Value& is_there, int r, int c) {
      Entry& place = (*all)[r * columns + c];
      place = pick(is_there, x, place);
    });
  };
  return {rows, columns, type, load, store};
}

Matrix shared_matrix(const Index& rows, const Index& columns, int pitch, DType type) {
  const Shape shape{std::max(rows.most(), 1), pitch};
  const DType part = part_type(type);
  const AnyArray re = shared_array(part, shape, uninitialized);
  const AnyArray im = is_complex(type) ? shared_array(part, shape, uninitialized) : AnyArray();
  const auto load = [=](const Index& i, const Index& j) {
    return im ? Entry{re(i.value(), j.value()), im(i.value(), j.value())}
              : Entry{re(i.value(), j.value())};
  };
  const auto store = [=](const Index& i, const Index& j, const Entry& x) {
    re(i.value(), j.value()) = x.re;
    if (im) im(i.value(), j.value()) = x.im;
  };
  return {rows, columns, type, load, store};
}

Matrix matrix_in(const AnyArray& array, const Value& item, const Index& rows,
                 const Index& columns) {
  const bool has_parts = array.field_count() == 2;
  const AnyArray re = has_parts ? array.field(0) : array;
  const AnyArray im = has_parts ? array.field(1) : AnyArray();
  const auto load = [=](const Index& i, const Index& j) {
    return im ? Entry{re(item, i.value(), j.value()), im(item, i.value(), j.value())}
              : Entry{re(item, i.value(), j.value())};
  };
  const auto store = [=](const Index& i, const Index& j, const Entry& x) {
    re(item, i.value(), j.value()) = x.re;
    if (im) im(item, i.value(), j.value()) = x.im;
  };
  return {rows, columns, has_parts ? promote(re.dtype(), complex64) : re.dtype(), load, store};
}

Entry delta(const Index& row, const Index& column, DType type) {
  return pick(row.value() == column.value(), constant(type, 1), constant(type, 0));
}

}  // namespace lanewise::detail::dense
