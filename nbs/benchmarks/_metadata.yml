page-navigation: false
