INCLUDED = $(NAME)
base:
	echo base
