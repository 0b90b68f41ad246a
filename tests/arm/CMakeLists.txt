add_executable(digests EXCLUDE_FROM_ALL digests.cpp)
target_link_libraries(digests PRIVATE lanewise lanewise_settings)

set(LANEWISE_OTHER_DIGESTS "" CACHE FILEPATH "The program `digests`, as built for the host")
if(LANEWISE_OTHER_DIGESTS)
  add_test(NAME same_bits COMMAND sh -ec [["$0" >host.txt; "$@" >target.txt; diff host.txt target.txt]]
           ${LANEWISE_OTHER_DIGESTS} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:digests>)
  # An update that is lost between threads shows in only a few runs of a hundred.
  add_test(NAME contended COMMAND conformance_tests --gtest_brief=1 --gtest_repeat=200
           --gtest_filter=Schedules.GroupsThatAddToTheSameColumns*/cpu)
  set_tests_properties(same_bits PROPERTIES ENVIRONMENT LANEWISE_CACHE_MB=0)
endif()
