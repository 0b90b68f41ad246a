// Code that must not compile. check.py builds each `CASE` alone, and looks for the words after it.
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

struct Point {
  float x, y;
};
#if CASE == 1  // leaves out a member
LANEWISE_STRUCT(Point, x);
#else
LANEWISE_STRUCT(Point, x, y);
#endif

void body(lw::In<float> x, lw::InOut<int> y, lw::In<Point> points, lw::InOut<float, 2> m) {
  auto i = lw::index();
  y[i] = lw::cast<int>(x[i] + points[i].y + m(i, i));
#if CASE == 2  // lw::if_, lw::select
  if (i > 0) y[i] = 1;
#elif CASE == 3   // lw::if_, lw::select
  y[i] = i > 0 ? 1 : 2;
#elif CASE == 4   // In array is read-only
  x[i] = 1.0f;
#elif CASE == 5   // In array is read-only
  x[i] += 1.0f;
#elif CASE == 6   // In array is read-only
  points[i].x = 1.0f;
#elif CASE == 7   // a float never becomes an integer
  y[i] = 0.5f;
#elif CASE == 8   // a float never becomes an integer
  y[i] *= 0.5;
#elif CASE == 9   // an index must be an integer
  y[x[i]] = 1;
#elif CASE == 10  // a condition must be a Bool
  lw::if_(i, [] {});
#elif CASE == 11  // pass a lambda
  lw::while_(i < 4, [] {});
#elif CASE == 12  // not a copy
  auto copy = y[i];
  lw::atomic_add(copy, 1);
#elif CASE == 13  // writable array
  lw::atomic_add(x[i], 1.0f);
#elif CASE == 14  // write m(i, j)
  m[i] = 1.0f;
#elif CASE == 15  // U64 and a signed type
  y[i] = lw::U64(1) < i;
#elif CASE == 16  // a block cannot return a value
  lw::if_(i > 0, [&] { return i; });
#elif CASE == 17  // not a kernel's parameter type
  const lw::Kernel kernel = [](float) {};
#elif CASE == 18  // a kernel returns nothing
  const lw::Kernel kernel = [](lw::F32 a) { return a; };
#elif CASE == 19  // offsets are host integers
  const lw::Stencil stencil = [](lw::Near<float> u, lw::I32 k) { return u(k); };
#elif CASE == 20  // include <lanewise/grid/mpi.hpp>
  const lw::Grid grid({.shape = 4, .comm = 0});
#elif CASE == 21  // at most 64 KiB
  const lw::Buffer<lw::Vec<float, 16385> > rows(lw::default_device(), 1);
#elif CASE == 22  // lw::if_, lw::select
  if (lw::Value(i) > 0) y[i] = 1;
#elif CASE == 23  // may not capture
  const int factor = 2;
  lw::launch_generic({}, 1, [&factor](const lw::AnyLanes&) {});
#elif CASE == 24  // cannot compare this type
  struct Setting {
    const int* table;
  };
  lw::launch_generic({}, 1, [](const lw::AnyLanes&, Setting) {}, lw::fixed(Setting{}));
#elif CASE == 25  // use lw::as_in
  lw::launch_generic({}, 1, [](const lw::AnyLanes&, const lw::AnyArray&) {}, lw::ones(1));
#endif
}
