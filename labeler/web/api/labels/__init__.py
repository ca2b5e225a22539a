"""Routes that give labels, browse them and judge them."""
