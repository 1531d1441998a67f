cmake_minimum_required(VERSION 3.20)
project(blur LANGUAGES CUDA)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)  # Before the targets: ptxfit takes their flags from it.
add_library(blur OBJECT blur.cu)

find_program(PTXFIT ptxfit REQUIRED)
set(PTXFIT_CHECK "${PTXFIT}" check --compile-commands "${CMAKE_BINARY_DIR}" --register-source ptxas)

enable_testing()
add_test(NAME occupancy COMMAND ${PTXFIT_CHECK} WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}")
add_custom_target(occupancy-baseline COMMAND ${PTXFIT_CHECK} --update-baseline
                  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" USES_TERMINAL VERBATIM)
