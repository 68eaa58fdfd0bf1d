# Two tests that pass, although both misuse memory. See docs/walkthroughs/replace-valgrind.md.
cmake_minimum_required(VERSION 3.16)
project(suite C)
include(CTest)

add_executable(greeting greeting.c)
add_executable(leaky ../leaky.c)
add_test(NAME greeting COMMAND greeting)
add_test(NAME leaky COMMAND leaky)
