module fields
  type particle
    real(8) :: x, y
    integer :: id
  end type
  real(8), allocatable :: grid(:, :)
contains
  subroutine spread_out(values, count)
    real(8) :: values(*)
    integer :: count
    values(1:count) = 1
  end subroutine
end module

program names
  use fields
  type(particle), allocatable :: swarm(:)
  real(8), allocatable :: product(:, :)
  integer :: side
  side = 200 + command_argument_count()
  allocate(grid(side, side))
  allocate(swarm(side * 50))
  allocate(product(side, side))
  call spread_out(grid, side * side)
  call random_number(swarm%x)
  product = matmul(grid, grid)
  print *, sum(product), sum(swarm%x) > 0
end program
