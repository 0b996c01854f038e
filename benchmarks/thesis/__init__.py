"""The experiments of the thesis's chapter 7, and the page that reports them."""
