fabscope_add_present(core net rxd mxoe mxlnd lnet mesh oob scif)
