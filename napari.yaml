name: shollkit
display_name: shollkit
