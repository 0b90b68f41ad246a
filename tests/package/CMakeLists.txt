# A user's project, which check.py builds against an installed copy.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES CXX)
find_package(lanewise 0.1 REQUIRED)
add_executable(user ${USER_SOURCE})
target_link_libraries(user PRIVATE lanewise::lanewise)
